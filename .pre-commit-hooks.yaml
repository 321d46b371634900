- id: stet
  name: stet
  description: Refuse a commit in which a placeholder stands for code, or code was lost.
  entry: stet check --pre-commit
  language: python
  require_serial: true
  types: [text]
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
