# `corelift test` has these conversations with the deployed agent; add --local for the one under `dev`.
version: 1
cases:
  - name: charts the revenue
    turns:
      - say: chart revenue by region
        expect:
          tools: [query_data, pieChart]
          arguments: { query_data: { group_by: region } }
          text: revenue

  - name: keeps a todo list
    turns:
      - say: add three tasks
        expect:
          tools: [manage_todos]
          state: { todos: [{ status: pending }, { status: pending }, { status: pending }] }

  - name: asks for a time and takes no for an answer
    turns:
      - say: schedule a meeting
        expect: { waits_for: scheduleTime }
      - answer: The user declined to schedule the meeting.
        expect: { not_tools: [manage_todos] }
