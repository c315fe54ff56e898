# `corelift test` has these conversations with the deployed agent; add --local for the one under `dev`.
version: 1
cases:
  - name: tells the weather
    turns:
      - say: Weather in Lisbon
        expect: { text: Lisbon }

  - name: keeps a todo list
    turns:
      - say: add three tasks
        expect:
          state: { todos: [{ status: pending }, { status: pending }, { status: pending }] }
