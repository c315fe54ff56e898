# The demo's conversations. Delete this file with the demo.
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
