cases:
  - name: packs a raincoat for Bergen in April
    input: { city: Bergen, month: 4 }
    replies:
      - getForecast: { city: Bergen, month: 4 }
      - pickOutfit: { celsius: 8.5, rainChance: 0.6 }
      - finish: { summary: Cool and wet., outfit: [jumper, trousers, raincoat] }
    expect:
      calls:
        - getForecast: {}
          $result: { celsius: 8.5, rainChance: 0.6 }
        - pickOutfit: {}
          $result: { outfit: [jumper, trousers, raincoat] }

  - name: refuses a thirteenth month
    input: { city: Bergen, month: 13 }
    expect:
      error: invalid-input
