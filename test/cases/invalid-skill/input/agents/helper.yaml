name: helper
signature: "question -> answer"
skills: [./skills]
