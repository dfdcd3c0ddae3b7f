# Fixes the TODOs of ./project in an overlay. From this folder:
#   codemode run fix.py --config codemode.json
#   codemode changes --config codemode.json
#   codemode changes --config codemode.json --accept
hits = await workspace.search_content("# TODO:", "/mnt/project")
reports = {path: await local.fix_todos(path=path) for path in sorted({hit.file for hit in hits})}

changed = [path for path, report in reports.items() if report.fixed]
fixed = sum(len(report.fixed) for report in reports.values())
codemode.submit_result(f"Fixed {fixed} of {len(hits)} TODOs.", changed)
reports
