openapi: 3.1.0
info: { title: A small bookshop, version: "1" }
paths:
  /books:
    get:
      operationId: listBooks
      summary: List the books, two to a page.
      parameters:
        - { name: page, in: query, schema: { type: integer, default: 1 } }
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Book" } }
    post:
      operationId: addBook
      summary: Add a book.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Book" }
      responses:
        "201": { description: The book was added. }
components:
  schemas:
    Book:
      type: object
      required: [title, price]
      properties:
        title: { type: string }
        price: { type: number, minimum: 0 }
