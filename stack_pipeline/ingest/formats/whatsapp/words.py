"""Patterns for the texts that WhatsApp itself writes into an export, in many languages."""

import re


def _any_of(words: str) -> str:
    return "|".join(word.replace("_", " ") for word in words.split())


BESIDE_A_CLOCK = "klo kl um uhr à às as alas alle om at h hs ч г гч р о в น เวลา เวลาน godz be lúc"

_LEFT_OUT = _any_of(
    """omitted weggelassen ausgeschlossen omitid[oa] omise?s? absente? omess[oai] weggelaten
    ocult[oa] ocultad[oa] отсутствует відсутн 省略 忽略 略去 생략 제외 disertakan edilmedi pominięt
    utelämna utelatt udeladt jätetty_pois vynechán استبعاد הושמט retiré esclus revelad не_добавлен
    пропущено لم_يتم_إدراج dihilangkan manquant atlanmış bỏ_qua bị_bỏ tidak_disertakan
    kihagyva omisă παραλείφθηκε ละเว้น छोड़ हटाई"""
)
_MEDIA = _any_of("медиа медіа 미디어 媒体 媒體 メディア الوسائط מדיה मीडिया สื่อ πολυμέσ phương_tiện")
_ATTACHED = _any_of(
    """attach anhang angehängt adjunt joint anex allegat bijlage bijgevoegd lampir добавлен вложен
    прикреп 첨부 附件 添付 مرفق liit ekli załącz bifog vedl מצורף đính_kèm přilož"""
)
_EDITED = _any_of(
    """edited editad editó bearbeitet modifié modificat bewerkt
    измен редакт змін редаг 수정 편집 编辑 編輯 編集 تعديل muokat
    diedit düzenlen edytow rediger upraven נערכה chỉnh_sửa"""
)
_DELETED = (
    "This message was deleted( by admin.*)?|You deleted this message( as admin)?",
    "Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht",
    "Se eliminó este mensaje|Eliminaste este mensaje|Este mensaje fue eliminado",
    "Ce message a été supprimé|Vous avez supprimé ce message",
    "Mensagem apagada|Es[st]a mensagem foi (apagada|eliminada)|(Você a|A)pagou es[st]a mensagem",
    "Questo messaggio è stato eliminato|Hai eliminato questo messaggio",
    "Dit bericht (is|werd) verwijderd|(U hebt|U heeft|Je hebt) dit bericht verwijderd",
    "Pesan ini (telah )?dihapus|Anda (telah )?menghapus pesan ini",
    "(Данное|Это) сообщение (было )?удалено|Вы удалили (данное|это) сообщение",
    "Це повідомлення (було )?видалено|Ви видалили це повідомлення",
    "Bu mesaj silindi|Bu mesajı sildiniz",
    "Tämä viesti (on )?poistett(u|iin)|Poistit tämän viestin",
    "Ta wiadomość została usunięta|Usun(ąłeś|ęłaś|ięto) tę wiadomość",
    "Det(ta| här) meddelandet? (har )?(raderades|raderats|togs bort)",
    "(이 )?(메시지[가는] 삭제되었습니다|삭제된 메시지입니다|메시지를 삭제했습니다)",
    "(此|这条|這則)?(消息|信息|訊息)已被?[删刪]除",
    "[你您]已?[删刪]除了?(此|这条|這則)(消息|信息|訊息)",
    "(この)?メッセージ(は削除されました|を削除しました)",
    "(تم حذف|(لقد )?(أنت )?حذفت) هذه الرسالة",
    "Tin nhắn này đã (bị|được) (xóa|xoá)|Bạn đã (xóa|xoá) tin nhắn này",
    "Tato zpráva byla (odstraněna|smazána)|(Tuto zprávu jste (odstranili|smazali))",
    "ข้อความนี้ถูกลบ(แล้ว)?|คุณลบข้อความนี้(แล้ว)?",
    "הודעה זו נמחקה|מחקת את ההודעה הזו",
)
_PLACEHOLDERS = (
    "Missed (group )?(voice|video) call|Waiting for this message(. This may take a while)?",
    "Verpasster (Sprach|Video)anruf|(Llamada( de voz)?|Videollamada) perdida",
    "Appel (vocal|vidéo) manqué|(Chamada|Ligação) de (voz|vídeo) perdida",
)

_VOWELLED = re.sub("[ء-ي]", "\\g<0>[\u064b-\u0652]*", "|".join(_DELETED))  # Arabic may mark them

DELETED = re.compile(f"(?:{_VOWELLED})[.。]?")
PLACEHOLDER = re.compile(f"(?:{'|'.join(_PLACEHOLDERS)})[.]?")
EDIT_MARK = re.compile(rf"<(?=[^<>]*(?:{_EDITED}))(?=[^<>]*[^!-~])[^<>]{{4,60}}>$", re.IGNORECASE)
LEFT_OUT = re.compile(_LEFT_OUT, re.IGNORECASE)
MEDIA_LEFT_OUT = re.compile(
    rf"<(?=[^<>]*(?:{_LEFT_OUT}|{_MEDIA}))(?=[^<>]*[^!-~])[^<>:]{{3,50}}>", re.IGNORECASE
)
IOS_FILE = re.compile(
    r"(?:^|[\u200e\u200f])<[^<>:：/\n]{2,24}[:：] ?([^<>/\n]{1,250}\.\w{2,8}) ?>$", re.MULTILINE
)
ANDROID_FILE = re.compile(
    rf"(\w{{3}}-\d{{8}}-WA\d+\.\w*) ?\([^()]+\)"
    rf"|(.{{1,250}}\.\w{{2,8}}) ?\([^()]{{0,20}}(?:{_ATTACHED})[^()]{{0,20}}\)",
    re.IGNORECASE,
)
CALL = re.compile(
    _any_of("call anruf llamada appel chamada ligação chiamata oproep звонок 通话 通話 통화"),
    re.IGNORECASE,
)
NOTICE_VERB = re.compile(
    " ({})( |$)|님이 ".format(
        _any_of(
            """added created changed removed joined left$ pinned turned hat hast añadió añadiste
            creó cambió changé ajouté créé modifié adicionou criou mudou alterou heeft aggiunto
            creato cambiato menambahkan membuat mengubah lisäsi loi vaihtoi
            добавил\\S* создал\\S* изменил\\S*"""
        )
    )
)
# In Arabic and Hebrew the app's mark is one that keyboards add too, so the wording must agree.
RIGHT_TO_LEFT_NOTICE = re.compile(
    _any_of(
        """مشف.?ر تشفير أنشأ أنشئت إنشاء أضاف أضفت إضافت انضم غادر أزال إزالة غي.?ر تغي.?ي?ر
        مكالمة ثب.?ت رمز_الأمان مشرف ذاتية_الاختفاء מוצפנ יצר הוסיף הצטרף עזב הסיר שינה שיחה"""
    )
)
ENCRYPTED = re.compile("end-to-end|مشف.?ر|تشفير|מוצפנ")
CONTACT = re.compile(r"\A(?:контактом|uživatelem) ")  # "with the contact NAME"
# The group is the chat's name.
FILE_NAME = re.compile(
    r"(?:[\w-]+ ){0,3}?(?:WhatsApp|واتساب)(?:[- ]?(?:chatt?|keskustelu|sohbeti|チャット))?"
    r" (?:-|–|with|mit|met|med|con|com|avec|dengan|với|z|s|с|з|مع|עם|henkilön) (.+?)(?: kanssa)?"
    r"|(.+?)(?:님과의| ile|との) ?WhatsApp.*|[与與] ?(.+?) ?的 ?WhatsApp.*",
    re.IGNORECASE,
)
