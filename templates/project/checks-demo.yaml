# The demo's conversations. Delete this file with the demo.
version: 1

# The tools that the page would offer.
offer:
  pieChart:
    description: Show the user a pie chart. Use it for the parts of a whole.
    result: Shown to the user.
    parameters: &chart
      type: object
      required: [title, data]
      properties:
        title: { type: string, description: A short heading }
        description: { type: string, description: One line on what the chart shows }
        data:
          type: array
          items:
            type: object
            required: [label, value]
            properties: { label: { type: string }, value: { type: number } }
  barChart:
    description: Show the user a bar chart. Use it to compare amounts, which may be negative.
    result: Shown to the user.
    parameters: *chart
  scheduleTime:
    description: Ask the user to pick a time for a meeting. They answer with a time, or decline.
    parameters:
      type: object
      required: [reasonForScheduling, meetingDuration]
      properties:
        reasonForScheduling: { type: string, description: "What the meeting is for, in a few words" }
        meetingDuration: { type: number, description: Its length in minutes }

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
