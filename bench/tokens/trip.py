# Read a city from a short file, and note its weather on one person in the knowledge graph.
# %%
print(await codemode.search("read text file", limit=2))
print(await codemode.search("structured weather data for a location", limit=2))
print(await codemode.search("add observations", limit=2))
# %%
(await filesystem.read_text_file(path="trip.txt")).content
# %%
weather = await everything.get_structured_content(location="Chicago")
await memory.add_observations(
    observations=[{"entityName": "person-1", "contents": [f"will meet {weather.conditions}"]}]
)
