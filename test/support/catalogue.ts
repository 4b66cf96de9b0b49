/** An agent with many groups of two-argument tools, whose descriptions are a sentence long. */
export function catalogueAgent(name, groups, toolsEach = 10) {
  return {
    name,
    signature: "question:string -> answer:string",
    functions: Array.from({ length: groups }, (_, area) => ({
      namespace: `area${area}`,
      title: `Business area ${area}`,
      description: `Reads and changes the records that belong to business area ${area}.`,
      selectionCriteria: `Questions about the records of area ${area}.`,
      functions: Array.from({ length: toolsEach }, (_, action) => ({
        name: `action${action}`,
        description: `Performs action ${action} on one record of area ${area} and reports what happened.`,
        signature: 'recordId:string "The id of the record", limit:number "How many rows to return" -> result:string',
      })),
    })),
  };
}

export const catalogueHandlers = new Proxy(
  {},
  { get: (_, area) => new Proxy({}, { get: (_, action) => () => ({ result: `${String(area)}.${String(action)}` }) }) },
);

/** The size of some requests together, tool definitions included. */
export function requestChars(requests) {
  return requests.reduce((sum, { prompt, tools }) => sum + JSON.stringify({ prompt, tools }).length, 0);
}
