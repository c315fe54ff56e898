version: 1
rules:
  # One todo for each character of the prompt takes minutes to stream, so a stop always comes first.
  - user: guess my todos
    steps:
      - call: manage_todos
        pace_ms: 100
        with:
          todos:
            $each: "."
            $in: "{{user}}{{user}}{{user}}{{user}}{{user}}{{user}}"
            $item: { id: "{{uuid}}", title: Guess, description: Not asked for, emoji: "?", status: pending }
  - user: show some markdown
    steps:
      - say: |
          # One
          ## Two
          ### Three
          If x==1 or y==2,
          see [the docs](https://example.com).

          ---
          - [x] done
          - [ ] open

          | A_long_heading_of_a_column | A_second_long_heading_of_a_column |
          |---|---|
          | 1 | 2 |

          ```
          Traceback (most recent call last):
            File "/var/task/agent.py", line 1, in <module>
              step()
            File "/var/task/agent.py", line 2, in <module>
              step()
            File "/var/task/agent.py", line 3, in <module>
              step()
            File "/var/task/agent.py", line 4, in <module>
              step()
            File "/var/task/agent.py", line 5, in <module>
              step()
            File "/var/task/agent.py", line 6, in <module>
              step()
            File "/var/task/agent.py", line 7, in <module>
              step()
            File "/var/task/agent.py", line 8, in <module>
              step()
            File "/var/task/agent.py", line 9, in <module>
              step()
          KeyError: 'region'
          ```
