name: researcher
signature: '"Looks a topic up." topic -> findings'
