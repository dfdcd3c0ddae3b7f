// Answers every request with one small object, and prints its address.
import { createServer } from "node:http";

const server = createServer((_request, response) =>
  response.writeHead(200, { "content-type": "application/json" }).end('{"login":"a","id":1}'),
);
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
