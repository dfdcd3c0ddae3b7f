// An HTTP API as a Python object. It starts a small API of its own, so it needs no key and no network.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { CodeMode } from "codemode";

const books = [];
const server = createServer((request, response) => {
  if (request.method === "POST") {
    return void json(request).then((book) => response.writeHead(201).end(void books.push(book)));
  }
  const page = Number(new URL(request.url, "http://localhost").searchParams.get("page") ?? 1);
  response.writeHead(200, { "content-type": "application/json" });
  response.end(JSON.stringify(books.slice(2 * page - 2, 2 * page)));
}).listen(0, "127.0.0.1");
await once(server, "listening");

const shop = {
  openapi: fileURLToPath(new URL("openapi.yaml", import.meta.url)),
  baseUrl: `http://127.0.0.1:${server.address().port}`,
};
const codemode = new CodeMode({ config: { codemode: { apis: { shop } } } });
const { reply } = await codemode.execute(`
for n in range(1, 6):
    await shop.add_book(title=f"Volume {n}", price=10 * n)
books = [book async for book in codemode.paginate(shop.list_books)]
print(len(books), "books cost", sum(book.price for book in books))`);
console.log(reply);
await codemode.close();
server.close();
