name: researcher
description: Looks into a topic.
signature: "topic:string -> findings:string[]"
