name: tab
signature: 'question -> answer'
agentIdentity:
	name: x
