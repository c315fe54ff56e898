# What the scripted model answers in the starter app. docs/scripted-model.md describes the format.
version: 1

ignore:
  - '(?s)<app_data>\n.*?</app_data>'
  - '(?m)^.*Current todos:.*$'
  - '(?s)<user_context>.*?</user_context>'
  - '(?s)<system-reminder>.*?</system-reminder>'

rules:
  - user: '(?s)\bcall (?<tool>[\w-]+) with (?<input>\{.*)'
    steps:
      - call: "{{tool}}"
        with: "{{input|json}}"
      - say: "{{tool}} returned: {{result}}"

  - user: '(?s)analy[sz]e this text:\s*(?<text>.+)'
    steps:
      - call: text_analysis
        with: { text: "{{text}}" }
      - say: "Here is the analysis: {{result}}"

  - user: who am i signed in as
    steps:
      - call: signed_in_user
      - say: "You are signed in as: {{result}}"

  - user: '(?s)run code:\s*(?<code>.+)'
    steps:
      - call: execute_python
        with: { code: "{{code}}" }
      - say: "The code gave: {{result}}"

  - user: '(?s)remember that (?<fact>.+)'
    steps:
      - say: "Noted: {{fact}}"

  - user: what do you know about me
    steps:
      - say:
          $if: '(?s)<user_context>\s*(?<facts>[^<]*\w[^<]*?)\s*</user_context>'
          $in: "{{context}}"
          $then: "This is what I remember: {{facts}}"
          $else: I know nothing about you yet.

  - user: 'chart.* by (?<group>region|product|quarter)'
    steps:
      - call: query_data
        with: { group_by: "{{group}}" }
      - call: { $if: '\bbar\b', $in: "{{user}}", $then: barChart, $else: pieChart }
        with:
          title: "Revenue by {{group}}"
          description: "Total revenue for each {{group}}"
          data: "{{result.rows}}"
      - say: "Here is the revenue by {{group}}."

  - user: add (three|3) (tasks|todos)
    steps:
      - call: manage_todos
        pace_ms: 20
        with:
          todos:
            $concat:
              - { $if: 'Current todos:\s*(?<todos>\[.*)', $in: "{{context}}", $then: "{{todos|json}}" }
              - - id: "{{uuid}}"
                  title: Draft the launch plan
                  description: Set the goals, owners and dates.
                  emoji: 📝
                  status: pending
                - id: "{{uuid}}"
                  title: Review the sales figures
                  description: Compare the regions, quarter by quarter.
                  emoji: 📊
                  status: pending
                - id: "{{uuid}}"
                  title: Book the team demo
                  description: Find half an hour that suits everyone.
                  emoji: 📅
                  status: pending
      - say: I added three tasks to your list.

  - user: what('s| is) on my list
    steps:
      - say:
          $if: 'Current todos:\s*(?<todos>\[\s*\{.*)'
          $in: "{{context}}"
          $then: "On your list: {{todos.title}}."
          $else: Your list is empty.

  - user: schedule a meeting
    steps:
      - call: scheduleTime
        with: { reasonForScheduling: Project check-in, meetingDuration: 30 }
      - say: "Understood. {{result}}"

  - user: 'weather in (?<city>[^?.!\n]+)'
    steps:
      - call: weather
        with: { city: "{{city}}" }
      - say: "The weather in {{city}}: {{result}}"

  - user: tell me a long story
    steps:
      - pace_ms: 60
        say: >-
          Once upon a time a lighthouse keeper wrote down every ship that passed her rock. She noted
          the hour, the wind and the colour of the sails, though nobody had asked her to. Years went
          by, and the notebooks filled a shelf, then a wall, then the whole winding stair. One winter
          a storm took the harbour office and all its charts. The pilots rowed out to the rock,
          climbed the stair and read for three days. From her notes they drew the channel again,
          every shoal and every current, and in spring the ships came home as if nothing had been
          lost. The end.

  - user: fail on purpose
    steps:
      - say: This answer is about to
        fail: The script asked for this failure.

  - user: stop short on purpose
    steps:
      - say: This answer ends in the
        stop: max_tokens

  - user: filter on purpose
    steps:
      - stop: content_filtered

  - user: say nothing on purpose
    steps:
      - stop: end_turn

  - steps:
      - say: >-
          This is a scripted answer from the local model. Try "chart revenue by region", "add three
          tasks" or "schedule a meeting".
