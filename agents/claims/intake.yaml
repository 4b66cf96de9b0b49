name: intake
description: Lists the items that an email claims for.
signature: "email:string -> items:object{ name:string, amount:number(min 0) }[]"
systemPrompt: List each damaged item, in lower case, with the amount in euros that is claimed for it.
