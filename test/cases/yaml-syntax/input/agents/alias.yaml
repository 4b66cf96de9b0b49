name: alias
signature: &shape 'question -> answer'
context: *shap
