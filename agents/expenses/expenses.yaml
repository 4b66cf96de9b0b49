name: expenses
description: Answers employees' questions about expenses.
signature: "question:string -> answer:string"
systemPrompt: You answer questions about expenses from the company's own rules, and never from memory.
skills: [./skills]
