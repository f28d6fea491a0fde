"""The part of JSON Schema that the OpenAPI document uses."""

TYPES = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
KEYWORDS = {"type", "enum", "minimum", "maximum", "minItems", "maxItems", "items", "description"}
KEYWORDS |= {"properties", "required", "additionalProperties", "anyOf", "$ref"}


def faults(document, schema, value, path="$"):
    """How `value` breaks `schema`. A keyword that this does not know is a fault too."""
    assert set(schema) <= KEYWORDS, schema
    if "$ref" in schema:
        return faults(document, document["components"]["schemas"][schema["$ref"].rsplit("/", 1)[1]], value, path)
    if "anyOf" in schema:
        return min((faults(document, option, value, path) for option in schema["anyOf"]), key=len)
    if type(value) not in TYPES[schema["type"]] or value not in schema.get("enum", [value]):
        return [f"{path}: {value!r} is not {schema}"]
    found = []
    if schema["type"] in ("integer", "number"):
        if not schema.get("minimum", value) <= value <= schema.get("maximum", value):
            found.append(f"{path}: {value} is out of range")
    elif schema["type"] == "array":
        if not schema.get("minItems", 0) <= len(value) <= schema.get("maxItems", len(value)):
            found.append(f"{path}: has {len(value)} items")
        for index, item in enumerate(value):
            found += faults(document, schema["items"], item, f"{path}[{index}]")
    elif schema["type"] == "object":
        found += [f"{path}.{name} is missing" for name in schema.get("required", []) if name not in value]
        for name, member in value.items():
            rule = schema.get("properties", {}).get(name, schema.get("additionalProperties", True))
            if rule is False:
                found.append(f"{path}.{name} is not described")
            elif rule is not True:
                found += faults(document, rule, member, f"{path}.{name}")
    return found
