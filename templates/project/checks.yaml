# `corelift test` has these conversations with the deployed agent; add --local for the one under `dev`.
version: 1
cases:
  - name: answers a greeting
    turns:
      - say: hello
        expect: { text: '\w' }
