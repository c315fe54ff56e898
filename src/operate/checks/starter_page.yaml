# The tools of the starter's page, which a check offers unless it has an `offer` of its own.
version: 1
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
