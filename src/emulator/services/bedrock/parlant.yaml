# What the scripted model answers to Parlant. docs/scripted-model.md describes the format.
#
# Parlant sends each question as one long prompt. It holds the conversation as a Python list of JSON
# texts, so what the user said is escaped twice. A question that no rule answers gets the least that
# its schema allows, and a reply that no rule gives comes from chat.yaml.
version: 1

# All that comes before the user's latest message, then all that follows it.
ignore:
  - '(?s)\A.*"event_source": "user", "data": \{"participant": "[^"]*", "message": "'
  - '(?s)"\}\}''(, ''\{"event_kind".*?)?\]\s*###.*'

rules:
  # Every condition holds, which leaves the choice to the rules for each tool.
  - forced: ^GenericObservationalGuidelineMatchesSchema$
    steps:
      - with:
          checks:
            $each: '"guideline_id": "(?<id>\d+)", "condition": "[^\n]*?", "rationale": "<'
            $in: "{{context}}"
            $item: { guideline_id: "{{id}}", applies: true }

  # Parlant asks again once a tool has run.
  - forced: &tool_choice ^NonConsequentialToolBatchSchema$
    context: [ALREADY STAGED CALLS]
    steps:
      - with: { should_run: false }

  - forced: *tool_choice
    user: &weather 'weather in (?<escaped>([^?.!\\]|\\\\u)+)'
    context: ['(?m)^Name: \S*weather$']
    steps:
      - with:
          should_run: true
          calls:
            - args:
                location: &city
                  $if: (?<quoted>.+)
                  $in: '"{{escaped}}"'
                  $then: { $if: '(?<quoted>.+)', $in: '"{{quoted|json}}"', $then: "{{quoted|json}}" }

  - forced: *tool_choice
    user: &add add (three|3) (tasks|todos)
    context: ['(?m)^Name: \S*add_todos$']
    steps:
      - with:
          should_run: true
          calls:
            - args:
                titles: [Draft the launch plan, Review the sales figures, Book the team demo]

  - forced: *tool_choice
    user: &change (?<verb>complete|remove) the first task
    context:
      - '(?m)^Name: \S*change_todo$'
      - &todos '"todos": \{"value": (?<todos>\[\{.*)'
    steps:
      - with:
          should_run: true
          calls:
            - args:
                todo_id: "{{todos.0.id}}"
                change: { $if: complete, $in: "{{verb}}", $then: completed, $else: removed }

  - user: *weather
    context:
      - &forecast '(?s)\nSTAGED EVENTS\n.*"temperature": (?<degrees>-?\d+), [^}]*"condition": "(?<sky>[^"]+)"'
    steps:
      - pace_ms: 20
        say: &report
          $if: (?<city>.+)
          $in: *city
          $then: "It is {{degrees}} degrees in {{city}}. The outlook: {{sky}}."

  - user: *add
    context: ['(?s)\nSTAGED EVENTS\n.*"added"']
    steps:
      - say: I added three tasks to your list.

  - user: *change
    context: ['(?s)\nSTAGED EVENTS\n.*"now": "(?<now>\w+)"']
    steps:
      - say: "The first task is now {{now}}."

  - user: what(\\'s| is) on my list
    context: [*todos]
    steps:
      - say: "On your list: {{todos.title}}."

  - user: what do you know about me
    context: ['"user_context": \{"value": (?<facts>\[".*)']
    steps:
      - say: "This is what I remember: {{facts|json}}"

  # The rules in chat.yaml for these call tools that Parlant does not have.
  - user: 'chart|schedule a meeting|analy[sz]e this text|run code'
    context: [&parlant '"event_source": "user", "data": \{"participant"']
    steps:
      - say: The Parlant agent has no tool for that. Try "weather in Lisbon" or "add three tasks".

  - user: what\\'s on my list
    context: [*parlant]
    steps:
      - say: Your list is empty.

  # An agent in block mode asks for its reply as a draft.
  - forced: &draft ^CannedResponseDraftSchema$
    user: *weather
    context: [*forecast]
    steps:
      - with: { response_body: *report }

  - forced: *draft
    steps:
      - with: { response_body: This is a scripted answer from the local model. Try "weather in Lisbon". }
