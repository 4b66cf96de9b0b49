cases:
  - name: shows each draft to the same critic
    input: { product: a glass teapot }
    replies:
      maker:
        - companion.spawnAgent: { agent: critic, name: critic, input: { slogan: Take your tea to the next level today } }
        - companion.spawnAgent: { agent: critic, name: critic, input: { slogan: Watch your tea unfold } }
        - finish: { slogan: Watch your tea unfold, drafts: 2 }
      critic:
        - measure: {}
        - finish: { passed: false, advice: Too long. }
        - measure: {}
        - finish: { passed: true }
    expect:
      output: { drafts: 2 }
      calls:
        critic:
          - measure: { slogan: Take your tea to the next level today }
            $result: { words: 8, cliches: [next level] }
          - measure: { slogan: Watch your tea unfold }
            $result: { words: 4, cliches: [] }
