name: a
signature: 'question -> answer'
description: Handles ticket #12 and the like.
systemPrompt: |
  Be brief.
  functions:
    - name: lookUp
