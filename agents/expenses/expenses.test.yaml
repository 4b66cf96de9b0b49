cases:
  - name: reads a skill, and then one of its files
    input: { question: What do I get for meals in Lisbon? }
    replies:
      - readSkill: { name: travel-expenses }
      - readSkill: { name: travel-expenses, file: references/rates.yaml }
      - 32 euros a day.
    expect:
      output: { answer: 32 euros a day. }
