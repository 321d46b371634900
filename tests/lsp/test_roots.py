def test_roots_of_one_repository_share_turns_but_not_ledgers(repo, start_server):
    for path in ("api/a.txt", "docs/a.txt", "web/.deadend/ledger.jsonl"):
        repo.write(path, "")
    editor = start_server(*(repo.root / name for name in ("api", "docs", "web")))
    assert editor.execute_command("stet.roots") == {
        "workspaces": [repo.root.as_uri()],
        "ledgers": [repo.root.as_uri(), (repo.root / "web").as_uri()],
    }
