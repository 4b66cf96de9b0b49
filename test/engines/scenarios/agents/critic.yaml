name: critic
description: Judges a draft.
signature: 'draft:string -> verdict:class "pass, fail"'
