name: help-desk
signature: 'question -> answer'
