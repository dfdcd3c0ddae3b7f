"""A script on its way from text to code: parse, outline, follow the flow, check, rewrite."""
