# Write a file of everyone in the knowledge graph, with the temperature in their city.
# %%
print(await codemode.search("read knowledge graph", limit=2))
print(await codemode.search("structured weather data for a location", limit=2))
print(await codemode.search("write file", limit=2))
# %%
people = (await memory.read_graph()).entities
people[:2], await everything.get_structured_content(location="Chicago")
# %%
cities = {person.name: person.observations[0].removeprefix("lives in ") for person in people}
weather = {city: await everything.get_structured_content(location=city) for city in set(cities.values())}
rows = [f"{name},{city},{weather[city].temperature}" for name, city in cities.items()]
await filesystem.write_file(path="out.txt", content="\n".join(rows))
len(rows)
