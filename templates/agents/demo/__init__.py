"""The demo: sales figures to chart, a todo list and a meeting. Delete this folder to remove it."""

from features.demo.sales import query_data
from features.demo.todos import manage_todos
from shared.features import Feature, SharedState

FEATURE = Feature(
    instructions="""\
- For a chart, get the numbers from `query_data`, then pass its rows to `pieChart` or `barChart`.
  Never make numbers up.
- The user sees the todo list and edits it by hand too. Change it with `manage_todos`, passing the
  whole list and keeping the ids of existing items.
- To schedule a meeting, call `scheduleTime` and go on with the user's answer, which may be a refusal.
""",
    tools=[query_data, manage_todos],
    state=[SharedState("todos", empty=[], tool="manage_todos")],
)
