openapi: 3.1.0
paths:
  /orders:
    post:
      operationId: createOrder
      requestBody:
        content:
          application/json:
            schema:
              properties: { a: &order { $ref: "#/components/schemas/Order" }, b: *order, c: *order, d: *order }
components:
  schemas:
    Order:
      properties: { a: &line { $ref: "#/components/schemas/Line" }, b: *line, c: *line, d: *line, e: *line, f: *line }
    Line:
      properties: { a: &part { $ref: "#/components/schemas/Part" }, b: *part, c: *part, d: *part, e: *part, f: *part }
    Part:
      properties: { a: &note { $ref: "#/components/schemas/Note" }, b: *note, c: *note, d: *note, e: *note, f: *note }
    Note: { type: string, description: A note that is written out wherever it is used. }
