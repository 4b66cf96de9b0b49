name: below
signature:
  question: string -> answer
