Money: 'amount:number(min 0), currency:string(pattern "^[A-Z]{3}$" "An ISO 4217 code")'
Tone: 'class "warm, neutral, cold"(cold "Would upset the customer")'
