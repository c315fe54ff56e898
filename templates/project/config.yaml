# yaml-language-server: $schema=./corelift.schema.json
# `corelift schema` describes every key.

stack_name_base: "STACK_NAME"

# Keeps another project with the same stack name from changing this one's stacks.
project_id: "PROJECT_ID"

# The first user, whom Cognito invites by email.
admin_user_email:

backend:
  pattern: PATTERN
  # Remove this line to deploy the pattern's built-in agent.
  source: agent

memory:
  # Deleting a conversation also erases what long-term memory learnt from it.
  per_thread: true

gateway:
  targets:
    sample:
      source: tools
      # Lets its tools learn who is asking.
      pass_user: true

frontend:
  source: frontend

# Each is a stack of its own, chosen by --env, and may override any key above.
environments:
  staging: {}
  prod:
    protect: true
  pr-*:
    log_retention_days: 3
