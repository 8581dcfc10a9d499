import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Uses the endpoint through JDBC. Arguments: the URL, north's token and the administrator's. */
public class Client {
    public static void main(String[] args) throws Exception {
        try (Connection north = DriverManager.getConnection(args[0], "north", args[1]);
             Connection admin = DriverManager.getConnection(args[0], "admin", args[2])) {
            navigate(north.getMetaData());
            query(north);
            readEveryType(admin);
        }
    }

    static void navigate(DatabaseMetaData m) throws SQLException {
        check(m.getDatabaseMajorVersion(), 15);
        check(rows(m.getCatalogs(), "TABLE_CAT"), "shop");
        check(rows(m.getSchemas(), "TABLE_SCHEM"), "gold; information_schema; pg_catalog");
        check(rows(m.getTables(null, null, "%", null), "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE", "REMARKS"), "gold sales_north VIEW North's @sales");
        check(rows(m.getTables("shop", "gold", "%", new String[] {"TABLE"}), "TABLE_NAME"), "");
        check(rows(m.getColumns(null, "gold", "%", "%"), "COLUMN_NAME", "TYPE_NAME", "ORDINAL_POSITION"),
            "id int8 1; region text 2; customer text 3; amount numeric 4; day date 5");
        check(rows(m.getColumns(null, "gold", "sales_north", "amount"), "COLUMN_SIZE", "DECIMAL_DIGITS"), "10 2");
        for (ResultSet none : List.of(
                m.getPrimaryKeys(null, "gold", "sales_north"), m.getImportedKeys(null, "gold", "sales_north"),
                m.getExportedKeys(null, "gold", "sales_north"), m.getIndexInfo(null, "gold", "sales_north", false, true),
                m.getBestRowIdentifier(null, "gold", "sales_north", 0, true), m.getUDTs(null, "gold", "%", null),
                m.getFunctions(null, "gold", "%"), m.getProcedures(null, "gold", "%"), m.getFunctionColumns(null, "gold", "%", "%"))) {
            check(none.next(), false);
        }
        check(rows(m.getTablePrivileges(null, "gold", "%"), "TABLE_NAME").contains("sales_north"), true);
        check(rows(m.getTypeInfo(), "TYPE_NAME").contains("timestamptz"), true);
        check(m.getSQLKeywords().contains("qualify"), true);
        check(m.getMaxTableNameLength() > 0, true);
        check(m.getDefaultTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
    }

    static void query(Connection c) throws SQLException {
        check(c.isValid(5), true);
        c.setSchema("gold");
        check(c.getSchema(), "gold");
        c.setReadOnly(true);
        c.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
        c.setAutoCommit(false);
        PreparedStatement sales = c.prepareStatement("SELECT id, amount, day FROM sales_north WHERE day >= ? AND amount > ? AND region = ? AND id = ANY(?) AND day < ?");
        for (int i = 0; i < 8; i++) { // prepared by name, with binary results, from the fifth time on
            sales.setDate(1, java.sql.Date.valueOf("2025-01-02"));
            sales.setBigDecimal(2, new BigDecimal("20.24"));
            sales.setString(3, "north");
            sales.setArray(4, c.createArrayOf("int8", new Long[] {1L, 2L}));
            sales.setTimestamp(5, Timestamp.valueOf("2025-06-01 00:00:00"));
            check(rows(sales.executeQuery(), "id", "amount", "day"), "2 20.25 2025-01-02");
        }
        Statement batches = c.createStatement();
        batches.setFetchSize(2);
        check(rows(batches.executeQuery("SELECT * FROM range(5) t(i)"), "i"), "0; 1; 2; 3; 4");
        c.commit();
        batches.setQueryTimeout(1);
        try {
            batches.executeQuery("SELECT max(hash(i)) FROM range(10000000000000) t(i)");
            throw new AssertionError("the query was not cancelled");
        } catch (SQLException e) {
            check(e.getSQLState(), "57014");
        }
        c.rollback();
    }

    static void readEveryType(Connection c) throws SQLException {
        PreparedStatement kinds = c.prepareStatement("SELECT *, moment::date AS local FROM lab.kinds");
        for (int i = 0; i < 8; i++) {
            ResultSet r = kinds.executeQuery();
            r.next();
            check(r.getObject("flag"), true);
            check(r.getObject("large"), 9007199254740993L);
            check(r.getObject("single"), 0.1f);
            check(r.getObject("exact"), new BigDecimal("-1234567890123456789012345678.0123456789"));
            check(Arrays.toString(r.getBytes("bytes")), "[0, 97, 92, -1]");
            check(r.getTimestamp("moment").toInstant().toString(), "2025-02-03T20:05:06.789Z");
            check(r.getString("local"), "2025-02-04"); // in the JVM's zone
            check(Arrays.toString((Object[]) r.getArray("words").getArray()), "[a b, NULL, , null, c\"\\]");
            check(r.getObject("record").toString(), "{\"x\":1,\"y\":[\"z\"]}");
            check(r.getMetaData().getColumnTypeName(r.findColumn("numbers")), "_int4");
        }
    }

    static String rows(ResultSet r, String... columns) throws SQLException {
        StringJoiner rows = new StringJoiner("; ");
        while (r.next()) {
            StringJoiner row = new StringJoiner(" ");
            for (String column : columns) row.add(r.getString(column));
            rows.add(row.toString());
        }
        return rows.toString();
    }

    static void check(Object got, Object want) {
        if (!want.equals(got)) throw new AssertionError("got " + got + ", want " + want);
    }
}
