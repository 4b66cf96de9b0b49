name: x_y
signature: 'question -> answer'
