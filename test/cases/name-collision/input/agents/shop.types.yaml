Money: 'amount:number'
HelpDeskInput: 'question'
