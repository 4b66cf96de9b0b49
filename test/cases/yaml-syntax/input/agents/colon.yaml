name: colon
signature: question: string -> answer: string
