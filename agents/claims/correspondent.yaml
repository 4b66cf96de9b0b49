name: correspondent
description: Tells a customer that a claim has been paid.
signature: "amount:number, receipt:string, problems?:string[] -> text:string"
systemPrompt: Write two friendly sentences. If your last letter had problems, put them right.
