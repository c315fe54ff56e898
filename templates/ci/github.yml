# A pull request is tested without AWS, gets the plan for `prod` as a comment, and has a preview
# until it closes. A push to main is tested and deployed to `staging`; then `prod` is planned, and
# exactly that plan is deployed. "Run workflow" on the Actions page can roll a stack back.
#
# 1. Say under `env` below where corelift comes from.
#
# 2. Make the environments `staging`, `prod` and `preview` (Settings > Environments). Limit the
#    first two to the branch main. Give `prod` required reviewers: its deploy then waits until one
#    of them has read the plan in the run's summary.
#
# 3. Set these repository variables (Settings > Secrets and variables > Actions > Variables):
#
#      AWS_REGION         such as us-east-1
#      AWS_PLAN_ROLE      a role's ARN, with the policy of `corelift iam-policy --env prod --read-only`
#      AWS_DEPLOY_ROLE    ... of `corelift iam-policy --env prod`
#      AWS_STAGING_ROLE   ... of `corelift iam-policy --env staging`
#      AWS_PREVIEW_ROLE   ... of `corelift iam-policy --env 'pr-*'`; without it there are no previews
#
#    No key is stored. With `--trust OWNER/REPO`, each of these commands prints the role's trust policy.
name: corelift

on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      roll_back:
        description: The stack to roll back, in place of a deploy
        type: choice
        options: [nothing, prod, staging]
      release:
        description: The release to return to, if not the previous one
        type: string

# These are not repository variables, which a pull request from a fork cannot read.
env:
  CORELIFT_WHEEL: "" # the URL of corelift's wheel for Linux, ending in #sha256=...; or else:
  CORELIFT_GIT_URL: "" # a git URL of corelift's source that the runner can read
  CORELIFT_GIT_REV: "" # the tag or commit to install

permissions:
  contents: read

# Runs take turns, so that no deploy comes between another's plan and its deploy, and no preview is
# deployed after its removal. A rollback does not queue behind a run that awaits its review.
concurrency:
  group: corelift-${{ github.event.number || github.ref }}-${{ inputs.roll_back || 'nothing' }}

defaults:
  run:
    shell: bash

jobs:
  # Installs once for each version. The other jobs take the binary from the cache.
  install:
    runs-on: ubuntu-24.04
    outputs:
      # GitHub gives runs from forks neither an OIDC token nor the right to comment.
      from_outside: ${{ github.event_name == 'pull_request' && (github.event.pull_request.head.repo.full_name != github.repository || github.event.pull_request.user.login == 'dependabot[bot]') }}
    steps:
      - name: Check the settings
        if: env.CORELIFT_WHEEL == '' && (env.CORELIFT_GIT_URL == '' || env.CORELIFT_GIT_REV == '')
        run: |
          echo "::error::Fill in CORELIFT_WHEEL, or CORELIFT_GIT_URL and CORELIFT_GIT_REV, in .github/workflows/corelift.yml."
          exit 1
      - id: cache
        uses: actions/cache@v5
        with:
          path: ~/.cargo/bin/corelift
          key: &binary corelift-ubuntu-24.04-${{ env.CORELIFT_WHEEL }}-${{ env.CORELIFT_GIT_URL }}-${{ env.CORELIFT_GIT_REV }}
      - name: Install corelift
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          if [[ -n $CORELIFT_WHEEL ]]; then
            pip install --no-index --require-hashes --target "$RUNNER_TEMP/wheel" "$CORELIFT_WHEEL"
            install -D "$RUNNER_TEMP/wheel/bin/corelift" ~/.cargo/bin/corelift
          else
            rustup update stable
            cargo +stable install --locked --git "$CORELIFT_GIT_URL" --rev "$CORELIFT_GIT_REV" corelift
          fi

  test:
    if: github.event.action != 'closed' && (inputs.roll_back || 'nothing') == 'nothing'
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false
      - &corelift
        uses: actions/cache/restore@v5
        with:
          path: ~/.cargo/bin/corelift
          key: *binary
          fail-on-cache-miss: true
      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - &node
        uses: actions/setup-node@v6
        with:
          node-version: 22
      - run: pip install uv
      # Each folder at the top with a `tests` folder or a package.json. Add the commands for any other.
      - name: Run the project's own tests
        run: |
          for folder in */; do
            pushd "$folder" > /dev/null
            if [[ -f package.json ]]; then
              if [[ -f package-lock.json ]]; then npm ci; else npm install; fi
              npm run --if-present test
              npm run --if-present check
            elif [[ -d tests ]]; then
              packages=(--with pytest)
              if [[ -f requirements.txt ]]; then packages+=(--with-requirements requirements.txt); fi
              uv run --isolated "${packages[@]}" python -m pytest --import-mode=importlib
            fi
            popd > /dev/null
          done
      - name: Deploy and verify on the runner
        run: corelift deploy --local --yes

  plan-from-outside:
    if: needs.install.outputs.from_outside == 'true' && github.event.action != 'closed'
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - *checkout
      - *corelift
      - name: Plan without credentials
        run: corelift plan --env prod --offline --markdown | tee -a "$GITHUB_STEP_SUMMARY"

  comment:
    if: github.event_name == 'pull_request' && needs.install.outputs.from_outside == 'false' && github.event.action != 'closed'
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - *checkout
      - *corelift
      - &plan-role
        uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_PLAN_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Plan
        run: corelift plan --env prod --markdown | tee -a "$GITHUB_STEP_SUMMARY" "$RUNNER_TEMP/plan.md"
      - name: Show the plan on the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.number }}
          MARK: <!-- corelift plan -->
        # Later pushes edit the same comment. GitHub takes 65,536 characters.
        run: |
          body="$MARK"$'\n'"$(head -c 65000 "$RUNNER_TEMP/plan.md")"
          ours='.[] | select(.user.type == "Bot" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [[ -n $id ]]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --raw-field body="$body"
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --raw-field body="$body"
          fi

  preview:
    if: github.event_name == 'pull_request' && needs.install.outputs.from_outside == 'false' && vars.AWS_PREVIEW_ROLE != ''
    needs: [install, test]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment:
      name: preview
      url: ${{ steps.preview.outputs.url }}
    permissions: &sign-in
      contents: read
      id-token: write
    env: &pull-request
      NUMBER: ${{ github.event.number }}
    steps:
      - *checkout
      - *corelift
      - *python
      - *node
      - &preview-role
        uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_PREVIEW_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Deploy the preview
        run: corelift deploy --env "pr-$NUMBER" --yes --allow-data-loss
      - id: preview
        name: Link to it
        run: corelift outputs --env "pr-$NUMBER" --json | jq -r '"url=\(.app_url // "")"' >> "$GITHUB_OUTPUT"

  remove-preview:
    if: github.event.action == 'closed' && needs.install.outputs.from_outside == 'false' && vars.AWS_PREVIEW_ROLE != ''
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: preview
    permissions: *sign-in
    env: *pull-request
    steps:
      # A closed pull request may have no merge commit.
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          ref: ${{ github.event.pull_request.head.sha }}
      - *corelift
      - *preview-role
      - name: Destroy the preview
        run: corelift destroy --env "pr-$NUMBER" --yes

  staging:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: staging
    permissions: *sign-in
    steps:
      - *checkout
      - *corelift
      - *python
      - *node
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_STAGING_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Deploy to staging
        run: corelift deploy --env staging --yes

  plan:
    needs: staging
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions: *sign-in
    steps:
      - *checkout
      - *corelift
      - *plan-role
      - name: Plan for prod
        run: corelift plan --env prod --markdown --out "$RUNNER_TEMP/corelift.plan" | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        with:
          name: plan
          path: ${{ runner.temp }}/corelift.plan
          retention-days: 30
          overwrite: true

  prod:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: prod
    permissions: *sign-in
    steps:
      - *checkout
      - *corelift
      - *python
      - *node
      - uses: actions/download-artifact@v8
        with:
          name: plan
          path: ${{ runner.temp }}
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_DEPLOY_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Deploy that plan
        run: corelift deploy --env prod --yes --plan "$RUNNER_TEMP/corelift.plan"

  rollback:
    if: inputs.roll_back == 'prod' || inputs.roll_back == 'staging'
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: ${{ inputs.roll_back }}
    permissions: *sign-in
    env:
      STACK: ${{ inputs.roll_back }}
      RELEASE: ${{ inputs.release }}
    steps:
      - *checkout
      - *corelift
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ inputs.roll_back == 'prod' && vars.AWS_DEPLOY_ROLE || vars.AWS_STAGING_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Roll back
        run: corelift rollback --env "$STACK" --yes ${RELEASE:+--to "$RELEASE"}
