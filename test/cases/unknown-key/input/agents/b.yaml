name: b
signatures: 'question -> answer'
functions:
  - namespace: kb
    titel: Knowledge
    functions:
      - name: find
        descripton: Finds.
        signature: 'x -> y'
        namespace: other
        maxTurns: 3
      - agnet: a
