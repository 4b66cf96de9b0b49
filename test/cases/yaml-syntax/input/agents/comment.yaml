name: comment
signature: question -> answer "the #1 answer"
