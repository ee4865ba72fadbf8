command: curl -sS -F file=@report.txt -w '%{http_code}\n' {{http_url}}/upload
files: {report.txt: "all good\n"}
replay:
  http:
    - {method: POST, path: /upload, status: 201}
