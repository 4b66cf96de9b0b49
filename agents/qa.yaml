{ name: qa, signature: "question:string -> answer:string" }
