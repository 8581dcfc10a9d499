CREATE VIEW stays_text AS SELECT '${quote}', `${quote}`, '$', r'^\d${2}$', '${year}${year}' -- ${commented}
;
SET start.date = '2025-01-01';
SET folder = ${landing}/orders;
SET catalog = other;
CREATE VIEW ${catalog}.s.${year}_sales AS SELECT '${folder}', '${start.date}' WHERE d > ${start.date} AND ${condition};
CREATE VIEW mistyped AS SELECT '${landng}', ${nothing_like_it};
CREATE VIEW not_sql AS SELECT ${quote};
CREATE VIEW two AS SELECT ${statements};
CREATE VIEW chained AS SELECT ${reference};
SET spark.sql.session.timeZone = 'Asia/Kolkata';
SET TIME ZONE 'UTC';
USE CATALOG ${catalog}
USE SCHEMA 'Silver';
USE other.gold;
USE CATALOG a.b;
CREATE VIEW first_cell AS SELECT 1

-- COMMAND ----------

SET cell = second

-- COMMAND ----------

CREATE VIEW ${cell}_cell AS SELECT 2
