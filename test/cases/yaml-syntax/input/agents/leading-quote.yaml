name: quoted
signature: "Answers." question -> answer
