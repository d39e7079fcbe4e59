"""Statements and exports as banks write them."""

import random

import mt940
import polars as pl
import pytest

from core.errors import InputError
from core.files import InputFile
from core.kinds.transactions import camt
from core.kinds.transactions.read import looks_like_transactions, read_transactions
from core.kinds.transactions.statements import read_statement
from core.recipe import Reading

OFX = """OFXHEADER:100

<OFX><CURDEF>EUR<BANKACCTFROM><ACCTID>77</BANKACCTFROM><BANKTRANLIST>
<STMTTRN><TRNTYPE>DEBIT<DTPOSTED>20260114000000[+1:CET]<TRNAMT>-12,50<FITID>1<MEMO><NAME>Tea &amp; Co</STMTTRN>
<STMTTRN><TRNTYPE>CREDIT</TRNTYPE><DTPOSTED>20260115103000.000[-5:EST]</DTPOSTED><TRNAMT>1200</TRNAMT></STMTTRN>
<STMTTRN><DTPOSTED>20260116<TRNAMT>-3.200<BANKACCTTO><ACCTID>88</BANKACCTTO></STMTTRN>
</BANKTRANLIST></OFX>
"""
MT940 = """{1:F01BANK}{4:
:20:ONE
:25:77
:28C:1/1
:60F:C260113EUR100,00
:61:2601140114D12,50NTRFNONREF
:86:005?00CARD?20Tea?32Tea and Co
:61:260115C1200,NTRFNONREF
:61:260116RC3,2NTRFNONREF
:62F:C260116EUR1284,30
-}
"""
CAMT = (
    '<?xml version="1.0"?><Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt><Stmt>'
    "<Acct><Id><IBAN>77</IBAN></Id></Acct>"
    + "".join(
        f'<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>{way}</CdtDbtInd>'
        f"<BookgDt><Dt>2026-01-{day}</Dt></BookgDt></Ntry>"
        for day, amount, way in [(14, "12.50", "DBIT"), (15, "1200", "CRDT"), (16, "3.200", "DBIT")]
    )
    + "</Stmt></BkToCstmrStmt></Document>"
)
EXPORTS = {
    "ofx": OFX,
    "mt940": MT940,
    "camt": CAMT,
    "notes and balances": "Date,Details,Paid out,Paid in,Balance\nPosted items\n13/01/2026,Opening balance,,,100.00\n"
    "14/01/2026,Tea,12.50,-,87.50\n15/01/2026,Pay,-,1200.00,1287.50\n16/01/2026,Bus,3.20,-,1284.30\n"
    "Closing balance,,,,1284.30\n",
    "no header, a balance": "14/01/2026,-12.50,Tea,87.50\n15/01/2026,1200.00,Pay,1287.50\n"
    "16/01/2026,-3.20,Bus,1284.30\n",
    "no header, credit first": "14/01/2026,Tea,,12.50,87.50\n15/01/2026,Pay,1200.00,,1287.50\n"
    "16/01/2026,Bus,,3.20,1284.30\n",
    "unknown names": "Dagsetning;Texti;Upphæð;Staða\n14.01.2026;Te;-12,50;87,50\n15.01.2026;Laun;1.200,00;1.287,50\n"
    "16.01.2026;Bíó;-3,20;1.284,30\n",
    "a letter for the way": "Konto;123\n\nBuchungstag;Valuta;Text;Umsatz\n14.01.2026;13.01.2026;Tee;12,50 S\n"
    "15.01.2026;13.01.2026;Lohn;1.200,00 H\n16.01.2026;13.01.2026;Bus;3,20 S\n16.01.2026;;Endsaldo;1.284,30 H\n",
    "a column for the way": "Datum,Naam,Af Bij,Bedrag (EUR)\n"
    '20260114,Thee,Af,"12,50"\n20260115,Loon,Bij,"1200,00"\n20260116,Bus,Af,"3,20"\n',
    "sides in Spanish": "Fecha;Concepto;Cargo;Abono;Saldo\n14/01/2026;Té;12,50;0,00;87,50\n"
    "15/01/2026;Nómina;0,00;1.200,00;1.287,50\n16/01/2026;Bus;3,20;0,00;1.284,30\n",
    "a ruled line": "Date,Text,Withdrawal,Deposit\n****,****,****,****\n14/01/26,Tea,12.50,\n15/01/26,Pay,,1200.00\n"
    "16/01/26,Bus,3.20,\n",
    "russian": "Дата операции;Описание;Сумма\n14.01.2026;Покупка чая;-12,50\n15.01.2026;Зарплата;1 200,00\n"
    "16.01.2026;Проезд;-3,20\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "export").write_bytes(text.encode(encoding))
        return InputFile.at(tmp_path / "export")

    return save


def read(file, **settings):
    return read_transactions([file], Reading(**settings), None)


@pytest.mark.parametrize("name", EXPORTS)
def test_three_payments(saved, name):
    file = saved(EXPORTS[name], "cp1251" if name == "russian" else "cp1252")
    records = read(file)
    assert records.table.select(pl.col("time").dt.day(), "amount").rows() == [(14, -12.5), (15, 1200), (16, -3.2)]
    assert records.intakes[0].rejected.is_empty()
    assert not records.facts["layout"]["numbers"]
    assert looks_like_transactions(file)


@pytest.mark.parametrize("text", ["", "time,user,result\n2026-01-14 08:00,ann,ok\n", "\0\1\2" * 9, '{"a": '])
def test_other_files_do_not_look_like_transactions(saved, text):
    assert not looks_like_transactions(saved(text))


def test_a_title_settles_the_date_order(saved):
    rows = "Date,Text,Amount\n01/02/2026,Tea,1.50\n01/03/2026,Bus,2.50\n"
    assert read(saved("Until 01/31/2026\n" + rows)).table["time"].dt.day().to_list() == [2, 3]
    with pytest.raises(InputError, match="--date-order"):
        read(saved("Until 01/04/2026\n" + rows))


def test_a_negative_debit_among_positive_ones_is_a_refund(saved):
    text = "Date,Debit,Credit\n2026-01-14,5.00,\n2026-01-15,6.00,\n2026-01-16,-5.00,\n2026-01-17,,9.00\n"
    assert read(saved(text)).table["amount"].to_list() == [-5, -6, 5, 9]


def test_a_bad_entry_costs_one_row(saved):
    intake = read(saved(MT940.replace(":61:260115C", ":61:?"))).intakes[0]
    assert (intake.events, intake.rejected.height) == (2, 1)


def assert_as_the_mt940_library_reads(text):
    options = mt940.Options(applicant_iban=True, reversal_sign=True, case_insensitive_marks=True)
    theirs = [entry.data for entry in mt940.models.Transactions(options=options).parse(text)]
    ours = read_statement("a", text.encode(), "MT940").cells
    assert ours.select("Date", pl.col("Amount").cast(float), "Payee", "Category").rows() == [
        (str(data["date"]), float(data["amount"].amount), data.get("applicant_name"), data["id"]) for data in theirs
    ]
    memos = [data.get("purpose") or data.get("transaction_details") for data in theirs]
    assert any(memos)
    assert all(own == memo.strip() for own, memo in zip(ours["Memo"], memos, strict=True) if memo)


def test_mt940_equals_the_library():
    rng = random.Random(0)
    pieces = (
        (":61:",),
        ("260114", "260230", "240230", "251231"),
        ("", "0114", "    "),
        ("C", "D", "RC", "RD", "d", "CR", "DR"),
        ("12,50", "300,", "0001,5", ",05", "1,234"),
        ("NTRF", "N051", "FMSC"),
        ("NONREF", "Ref 7//0724710345313905", "NONREF\nmore"),
        (
            "",
            "\n:86:Rent for\nJanuary",
            "\n:86:166?00CARD?20EREF+7?21SVWZ+Tea and ca\nke?22s ABWA+Ann?31DE77?32Tea an?3\n3d Co",
            "\n:86:005?00CARD?20Bus?21 fare",
        ),
    )
    entries = ["".join(map(rng.choice, pieces)) for _ in range(200)]
    assert_as_the_mt940_library_reads(MT940.replace(":62F:", "\n".join([*entries, ":62F:"])))


@pytest.mark.realdata
def test_public_mt940_equals_the_library(public_data):
    assert_as_the_mt940_library_reads((public_data / "transactions/exports/sepa_mt940.sta").read_text())


@pytest.mark.parametrize("chunk_bytes", [1, 50, 1 << 14])
def test_camt_keeps_each_account_wherever_the_chunks_end(monkeypatch, chunk_bytes):
    monkeypatch.setattr(camt, "CHUNK_BYTES", chunk_bytes)
    statement = CAMT[CAMT.index("<Stmt>") : CAMT.index("</BkTo")]
    batch = "<NtryDtls><TxDtls/><TxDtls><RltdPties><Cdtr><Nm>Tea</Nm></Cdtr></RltdPties></TxDtls></NtryDtls></Ntry>"
    text = CAMT.replace(statement, statement + statement.replace("77", "88").replace("</Ntry>", batch, 1))
    cells = read_statement("a", text.encode(), "CAMT").cells
    assert cells["Account"].to_list() == ["77"] * 3 + ["88"] * 3
    assert cells["Payee"].to_list() == [None, None, None, "Tea", None, None]
    if chunk_bytes == 1:
        monkeypatch.setattr(camt, "MAX_ENTRY_TAGS", 15)
        with pytest.raises(InputError, match="limit"):
            read_statement("a", text.encode(), "CAMT")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CAMT.replace("?><", '?><!DOCTYPE d [<!ENTITY a "b">]><'), "DOCTYPE"),
        (CAMT[:-9], "cut short"),
        (OFX[:-30], "cut short"),
        (CAMT.replace("<Stmt>", "<a>" * 99 + "</a>" * 99 + "<Stmt>"), "limit"),
    ],
)
def test_refusals(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(text))


@pytest.mark.parametrize("seed", range(20))
def test_every_record_is_counted_once(saved, seed):
    rng = random.Random(seed)
    header = "id,date,text,amount"
    spoilt = [header, "", "0,2026-01-01,Tea,1.50", "x,soon,Tea,1.50", "y,2026-01-02,Tea,", "z,2026-01-02,a,1.50,b"]
    spoilt += [",2026-01-02,Opening balance,9.00", "Some remark", "Total,,,9.00"]
    lines = [f"{at},2026-01-{at + 1:02},Tea,{at + 1}.50" for at in range(28)]
    for line in rng.choices(spoilt, k=rng.randrange(8)):
        lines.insert(rng.randrange(len(lines) + 1), line)
    records = read(saved("\n".join([header, *lines])))
    intake = records.intakes[0]
    assert records.table.height == intake.events == 28
    assert intake.events + intake.ignored + intake.duplicates + intake.rejected.height == sum(map(bool, lines))


@pytest.mark.realdata
def test_public_exports(public_data):
    folder = public_data / "transactions" / "exports"
    for name, rows, signed, absolute, first, last, _ in pl.read_csv(folder / "expected.csv").rows():
        if name.startswith("extrato"):  # its opening balance is no payment
            rows, signed, absolute, first = rows - 1, signed - 100, absolute - 100, "2012-11-01"
        table = read(InputFile.at(folder / name), date_order="day-first" if name.endswith("xlsx") else None).table
        amounts, days = table["amount"], table["time"].dt.date().cast(pl.String)
        assert (table.height, days.min(), days.max()) == (rows, first, last)
        assert (amounts.sum(), amounts.abs().sum()) == pytest.approx((signed, absolute), abs=0.005, rel=0)
