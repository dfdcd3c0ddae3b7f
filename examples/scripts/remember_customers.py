"""Note the best customers in the knowledge graph. Running it again adds only what is new."""


async def main(at_least: float = 100) -> list[str]:
    totals = await scripts.order_totals(at_least=at_least)
    known = {entity.name for entity in (await memory.read_graph()).entities}
    new = [name for name in totals if name not in known]
    for name in new:
        entity = {"name": name, "entityType": "customer", "observations": [f"ordered {totals[name]:.2f}"]}
        await memory.create_entities(entities=[entity])
    return new
