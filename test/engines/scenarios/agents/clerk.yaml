name: clerk
description: Writes a note.
signature: "last?:string -> text:string"
