FROM read_json('${.Landing}/*')
